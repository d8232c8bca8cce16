//! Schedules a plugin's work: wake-ups, reply deadlines, and fairness between clients.

mod deadline;
mod mailbox;
mod request_queue;

pub use deadline::ReplyDeadline;
pub use mailbox::{Mailbox, MailboxEvent, StreamQuota};
pub use request_queue::{ClientId, MAX_QUEUED_REQUESTS, QueueError, RequestQueue};
