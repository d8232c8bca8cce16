//! Editing `{"hooks": {"EVENT": [{"hooks": [{"type": "command", "command": …}]}]}}`.
//!
//! Adding only inserts text, and removing deletes exactly that text, so the user's bytes are kept.

use std::ops::Range;

use jsonc_parser::ast::{Object, Value};
use jsonc_parser::common::Ranged;
use jsonc_parser::{CollectOptions, parse_to_ast};
use witty_sdk::json::{self, json};

/// The initial text of a missing file. The extra space distinguishes it from a user-written file.
pub const NEW_FILE_TEXT: &str = "{ \n}\n";

pub struct Hook<'a> {
    pub command: String,
    /// The label that the agent displays instead of `command` while the hook runs.
    pub name: Option<&'a str>,
}

/// A byte range and its replacement text.
type Edit = (Range<usize>, String);

pub fn add_hook(text: &str, events: &[&str], hook: &Hook) -> Result<String, String> {
    apply_edits(text, |text, root| {
        let Some(hooks) = root.get("hooks") else {
            return Ok(Some(append_member(text, root, &format_hooks_member(text, root))));
        };
        let hooks = hooks.value.as_object().ok_or("invalid `hooks`: expected an object")?;
        for &event in events {
            let Some(groups) = hooks.get(event) else {
                return Ok(Some(append_member(text, hooks, &format_event_member(event, hook))));
            };
            let groups =
                groups.value.as_array().ok_or(format!("invalid `{event}`: expected an array"))?;
            if !groups.elements.iter().any(|group| is_witty_group(group, &hook.command)) {
                // Append, since Codex records its trust in a hook by the hook's index.
                let sibling_spans: Vec<_> = groups.elements.iter().map(get_span).collect();
                return Ok(Some(insert_item(
                    text,
                    get_span(groups),
                    &sibling_spans,
                    &format_hook_group(hook),
                )));
            }
        }
        Ok(None)
    })
}

pub fn remove_hook(text: &str, hook: &Hook) -> Result<String, String> {
    let original_length = text.trim_start_matches('\u{feff}').len();
    apply_edits(text, |text, root| {
        let Some(hooks) = root.get_object("hooks") else { return Ok(None) };
        for event in &hooks.properties {
            if text[get_span(event)] == format_event_member(event.name.as_str(), hook) {
                return Ok(Some(delete_item(
                    get_span(hooks),
                    &list_member_spans(hooks),
                    get_span(event),
                )));
            }
            let Some(groups) = event.value.as_array() else { continue };
            if let Some(witty_group) =
                groups.elements.iter().find(|group| is_witty_group(group, &hook.command))
            {
                let group_spans: Vec<_> = groups.elements.iter().map(get_span).collect();
                return Ok(Some(delete_item(
                    get_span(groups),
                    &group_spans,
                    get_span(witty_group),
                )));
            }
        }
        // Delete the `hooks` member too, if `add_hook` inserted it and this call has emptied it.
        let was_emptied = hooks.properties.is_empty() && text.len() < original_length;
        if was_emptied
            && let Some(member_span) = root.get("hooks").map(get_span)
            && text[member_span.clone()].starts_with(NEW_HOOKS_PREFIX)
        {
            return Ok(Some(delete_item(get_span(root), &list_member_spans(root), member_span)));
        }
        Ok(None)
    })
}

/// Applies the edit that `find_next_edit` returns, and reparses, until it returns `None`.
fn apply_edits(
    text: &str,
    find_next_edit: impl Fn(&str, &Object) -> Result<Option<Edit>, String>,
) -> Result<String, String> {
    let (bom, text) = text.split_at(if text.starts_with('\u{feff}') { 3 } else { 0 });
    // The agents require strict JSON, whereas the parser below also accepts comments.
    json::from_str::<serde::de::IgnoredAny>(text).map_err(|error| error.to_string())?;
    let mut text = text.to_owned();
    loop {
        let parse_result = parse_to_ast(&text, &CollectOptions::default(), &Default::default());
        let root = parse_result.map_err(|error| error.to_string())?.value;
        let root = root
            .as_ref()
            .and_then(Value::as_object)
            .ok_or("invalid root value: expected an object")?;
        match find_next_edit(&text, root)? {
            Some((range, replacement)) => text.replace_range(range, &replacement),
            None => return Ok(format!("{bom}{text}")),
        }
    }
}

/// The start of an inserted `hooks` member. The trailing space distinguishes it from a user's.
const NEW_HOOKS_PREFIX: &str = "\"hooks\": { ";

fn format_hooks_member(text: &str, root: &Object) -> String {
    format!(
        "{NEW_HOOKS_PREFIX}{}}}",
        get_item_indentation(text, get_span(root), &list_member_spans(root))
    )
}

fn format_event_member(event: &str, hook: &Hook) -> String {
    format!("{}: [{}]", json!(event), format_hook_group(hook))
}

fn format_hook_group(Hook { command, name }: &Hook) -> String {
    let name = name.map_or_default(|name| format!(r#""name": {}, "#, json!(name)));
    format!(r#"{{"hooks": [{{"type": "command", {name}"command": {}}}]}}"#, json!(command))
}

fn is_witty_group(group: &Value, command: &str) -> bool {
    let handlers = group.as_object().and_then(|group| group.get_array("hooks"));
    let single_handler = handlers
        .filter(|handlers| handlers.elements.len() == 1)
        .map(|handlers| &handlers.elements[0]);
    single_handler
        .and_then(|handler| handler.as_object()?.get_string("command"))
        .is_some_and(|literal| literal.value == command)
}

fn get_span(node: &impl Ranged) -> Range<usize> {
    node.start()..node.end()
}

fn list_member_spans(object: &Object) -> Vec<Range<usize>> {
    object.properties.iter().map(get_span).collect()
}

fn append_member(text: &str, object: &Object, member: &str) -> Edit {
    insert_item(text, get_span(object), &list_member_spans(object), member)
}

/// Inserts `item` after `sibling_spans` in an array or object, with matching indentation.
fn insert_item(
    text: &str,
    container: Range<usize>,
    sibling_spans: &[Range<usize>],
    item: &str,
) -> Edit {
    let (offset, comma) = match sibling_spans.last() {
        Some(last_sibling) => (last_sibling.end, ","),
        None => (container.start + 1, ""),
    };
    let indentation = get_item_indentation(text, container, sibling_spans);
    (offset..offset, format!("{comma}{indentation}{item}"))
}

/// Returns the whitespace to put before a new item of `container`.
fn get_item_indentation(text: &str, container: Range<usize>, items: &[Range<usize>]) -> String {
    let text_before = &text[..items.last().map_or(container.end - 1, |last_item| last_item.start)];
    let whitespace = &text_before[text_before.trim_end().len()..];
    let Some(mut line_start) = whitespace.rfind('\n') else { return " ".into() };
    if whitespace[..line_start].ends_with('\r') {
        line_start -= 1;
    }
    let indentation = &whitespace[line_start..];
    if items.is_empty() { format!("{indentation}  ") } else { indentation.into() }
}

/// Reverses [`insert_item`].
fn delete_item(container: Range<usize>, items: &[Range<usize>], item: Range<usize>) -> Edit {
    let range = match (items.iter().rfind(|other_item| other_item.end < item.start), items.get(1)) {
        (Some(previous), _) => previous.end..item.end,
        (None, Some(next)) => item.start..next.start,
        (None, None) => container.start + 1..item.end,
    };
    (range, String::new())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn create_hook(command: &str) -> Hook<'static> {
        Hook { command: command.into(), name: Some("witty") }
    }

    #[test]
    fn restores_original_bytes_on_removal() {
        let user_group = r#"{"matcher":"x", "hooks":[{"type":"command","command":"say é"}]}"#;
        for original_text in [
            NEW_FILE_TEXT.to_owned(),
            "{}".into(),
            "\u{feff}{\r\n\t\"a\" : 1\r\n}\r\n".into(),
            r#"{"hooks":{},"z":[]}"#.into(),
            r#"{"hooks": {"Stop": []}}"#.into(),
            format!(
                "{{\n    \"hooks\": {{\n        \"Stop\": [\n            {user_group}\n        ]\n    }}\n}}"
            ),
        ] {
            let edited_text =
                add_hook(&original_text, &["Start", "Stop"], &create_hook("a \"b\"")).unwrap();
            let settings_json: json::Value =
                json::from_str(edited_text.trim_start_matches('\u{feff}')).unwrap();
            for event in ["Start", "Stop"] {
                let last_group = settings_json["hooks"][event].as_array().unwrap().last().unwrap();
                assert_eq!(last_group["hooks"][0]["command"], "a \"b\"", "{edited_text}");
            }
            assert_eq!(edited_text.contains("\r\n"), original_text.contains("\r\n"));
            assert_eq!(
                add_hook(&edited_text, &["Start", "Stop"], &create_hook("a \"b\"")).unwrap(),
                edited_text
            );
            assert_eq!(
                remove_hook(&edited_text, &create_hook("a \"b\"")).unwrap(),
                original_text,
                "{edited_text}"
            );
        }
    }

    #[test]
    fn leaves_file_unchanged_without_witty_hook() {
        let text = r#"{"hooks": { }}"#;
        assert_eq!(remove_hook(text, &create_hook("x")).unwrap(), text);
    }

    #[test]
    fn rejects_invalid_hook_files() {
        for text in
            ["", "[]", "{,}", "{} // note", r#"{"hooks": []}"#, r#"{"hooks": {"Stop": {}}}"#]
        {
            assert!(add_hook(text, &["Stop"], &create_hook("x")).is_err(), "{text}");
        }
    }
}
