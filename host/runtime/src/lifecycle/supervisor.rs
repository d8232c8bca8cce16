//! Runs a plugin on its own thread, and restarts it after a fault.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::json;
use wasmtime::{Result, Store, Trap, bail};
use witty_protocol::PluginState;

use super::Reconciler;
use crate::engine::Ticket;
use crate::instance::InstanceState;
use crate::interfaces::PluginPre;
use crate::plugin::Plugin;
use crate::plugin::log::sanitize_line;
use crate::scheduler::{MailboxEvent, ReplyDeadline};

/// The delay before the first restart. It doubles with each consecutive fault.
const INITIAL_RESTART_DELAY: Duration = Duration::from_millis(100);
/// The number of consecutive faults after which a plugin stays stopped.
const MAX_CONSECUTIVE_FAULTS: u32 = 5;
/// The instance uptime after which the count of consecutive faults is reset.
const FAULT_RESET_INTERVAL: Duration = Duration::from_secs(60);

/// Spawns the thread that compiles and runs `plugin`.
pub fn start_supervisor(reconciler: &Arc<Reconciler>, plugin: &Arc<Plugin>) {
    let supervisor = Supervisor { reconciler: reconciler.clone(), plugin: plugin.clone() };
    let ticket = reconciler.compiler.queue.enqueue_plugin(plugin.name());
    let thread = std::thread::Builder::new().name(plugin.name().to_owned()).spawn(move || {
        let _runtime_guard = supervisor.reconciler.dispatcher.io_runtime.enter();
        let reason = match catch_unwind(AssertUnwindSafe(|| supervisor.supervise_plugin(ticket))) {
            Ok(Ok(())) => return,
            Ok(Err(error)) => sanitize_line(&format!("cannot load the component: {error:#}")),
            Err(_) => "the host panicked on the plugin's thread".into(),
        };
        supervisor.disable_plugin(reason);
    });
    if let Err(error) = thread {
        plugin.stop_permanently(
            PluginState::Failed,
            format!("cannot start the plugin's thread: {error}"),
        );
    }
}

struct Supervisor {
    reconciler: Arc<Reconciler>,
    plugin: Arc<Plugin>,
}

impl Supervisor {
    /// Runs instances until the plugin is stopped or disabled. Fails if it cannot be loaded.
    fn supervise_plugin(&self, ticket: Ticket) -> Result<()> {
        let Self { reconciler, plugin } = self;
        let Reconciler { compiler, linker, services, dispatcher, registry, .. } = &**reconciler;
        let component = compiler.load_component(&plugin.spec.package, ticket)?;
        let component = PluginPre::new(linker.instantiate_pre(&component)?)?;
        let mut fault_count = 0;
        while plugin.is_alive() {
            let start_time = Instant::now();
            let mut store =
                InstanceState::create_store(&compiler.engine, plugin, services, dispatcher);
            let error = match self.run_instance(&component, &mut store) {
                Err(error) if plugin.is_alive() => error,
                _ => {
                    self.record_stop(plugin.status.borrow().reason.as_deref().unwrap_or_default());
                    break;
                }
            };
            let reason = describe_fault(&error, store.data());
            fault_count =
                if start_time.elapsed() < FAULT_RESET_INTERVAL { fault_count + 1 } else { 1 };
            // Update the status before dropping the store: dropped requests report it as the cause.
            if fault_count == MAX_CONSECUTIVE_FAULTS || !registry.is_current(plugin) {
                self.disable_plugin(if fault_count > 1 {
                    format!("{reason}, {fault_count} consecutive times")
                } else {
                    reason
                });
                break;
            }
            self.report_fault(&reason);
            plugin.set_status(PluginState::Restarting, Some(reason));
            drop(store);
            plugin.mailbox.wait_backoff(INITIAL_RESTART_DELAY * 2u32.pow(fault_count - 1));
        }
        Ok(())
    }

    /// Instantiates `component`, and wakes it until the plugin is stopped. Fails on a fault.
    fn run_instance(
        &self,
        component: &PluginPre<InstanceState>,
        store: &mut Store<InstanceState>,
    ) -> Result<()> {
        let Self { reconciler, plugin } = self;
        let capabilities: Vec<_> = plugin
            .get_grants()
            .into_iter()
            .flat_map(|granted_capabilities| granted_capabilities.iter())
            .collect();
        reconciler.services.audit.record_event(
            "load",
            plugin.name(),
            json!({ "sha256": plugin.spec.package.sha256(), "capabilities": capabilities }),
        )?;
        let instance = self.call_guest(store, false, |store| component.instantiate(store))?;
        self.call_guest(store, false, |store| instance.call_wake(store, &[]))?;
        plugin.mailbox.restart_deadlines();
        tracing::debug!("the plugin `{}` has started", plugin.name());
        if plugin.mark_started() {
            reconciler.reconcile_plugins();
        }
        plugin.set_status(PluginState::Running, None);
        loop {
            match plugin.mailbox.receive_event(plugin.spec.limits.reply_timeout) {
                MailboxEvent::Closed => return Ok(()),
                MailboxEvent::Tokens { tokens, is_self_woken } => {
                    self.call_guest(store, is_self_woken, |store| {
                        instance.call_wake(store, &tokens)
                    })?;
                }
                MailboxEvent::DeadlineExpired(deadline) => self.expire_deadline(&deadline)?,
            }
        }
    }

    /// Fails the request that missed `deadline`. Returns an error, which restarts the plugin, only
    /// if the plugin has dequeued no request since the deadline started.
    fn expire_deadline(&self, deadline: &ReplyDeadline) -> Result<()> {
        let plugin = &self.plugin;
        let cause = format!(
            "did not respond to {} within {} ms (`reply-limit-ms` under [plugins.{}])",
            deadline.request,
            plugin.spec.limits.reply_timeout.as_millis(),
            plugin.name()
        );
        let start_time = deadline.start_time();
        if !plugin.calls.has_dequeued_since(start_time)
            && !plugin.clients.has_dequeued_since(start_time)
        {
            let reason = format!("the instance {cause}");
            plugin.set_status(PluginState::Restarting, Some(reason.clone()));
            plugin.fail_queued_requests();
            bail!(reason);
        }
        let message = format!("the plugin `{}` {cause}", plugin.name());
        plugin.log.append_message("warning", &message);
        deadline.expire_request(message);
        Ok(())
    }

    /// Runs guest code under the CPU time limit. If `is_self_woken`, the limit is not reset, so
    /// that a plugin cannot run indefinitely by waking itself.
    fn call_guest<T>(
        &self,
        store: &mut Store<InstanceState>,
        is_self_woken: bool,
        call: impl FnOnce(&mut Store<InstanceState>) -> Result<T>,
    ) -> Result<T> {
        store.data_mut().is_self_woken = is_self_woken;
        if !is_self_woken {
            store.data_mut().cpu_time_start = None;
            store.set_epoch_deadline(1);
        }
        self.reconciler.epoch_ticker.run_with_ticks(|| call(store))
    }

    /// Stops the plugin permanently with `reason`, and selects another candidate for its name.
    fn disable_plugin(&self, reason: String) {
        self.report_fault(&reason);
        if self.plugin.has_started() {
            let remedy =
                format!("`witty plugin reload {}` restarts the plugin", self.plugin.name());
            self.plugin.stop_permanently(PluginState::Disabled, format!("{reason}; {remedy}"));
        } else {
            self.plugin.stop_permanently(PluginState::Failed, reason);
        }
        if self.reconciler.registry.is_current(&self.plugin) {
            self.reconciler.services.mux.update_tree(|tree| {
                tree.viewers.broadcast_notice(&self.plugin.create_unavailable_error().message)
            });
        }
        self.reconciler.reconcile_plugins();
    }

    fn report_fault(&self, reason: &str) {
        tracing::warn!("the plugin `{}` was stopped: {reason}", self.plugin.name());
        self.plugin.log.append_message("stopped", reason);
        self.record_stop(reason);
    }

    fn record_stop(&self, reason: &str) {
        let details = json!({ "reason": reason });
        self.reconciler.services.audit.record_or_log("stop", self.plugin.name(), details);
    }
}

fn describe_fault(error: &wasmtime::Error, state: &InstanceState) -> String {
    match (&state.panic_message, error.downcast_ref::<Trap>()) {
        (Some(message), Some(_)) => message.clone(),
        _ => sanitize_line(&error.root_cause().to_string()),
    }
}
