//! The `results` interface, which has only types: their conversions to and from the host's.

use super::wit::results::{Forms, Host, Output, Reply};
use crate::instance::InstanceState;
use crate::plugin::call::{self, ResultForms};

impl Host for InstanceState {}

impl From<Forms> for ResultForms {
    fn from(forms: Forms) -> Self {
        Self {
            is_plain: forms.contains(Forms::PLAIN),
            is_structured: forms.contains(Forms::STRUCTURED),
        }
    }
}

impl From<ResultForms> for Forms {
    fn from(forms: ResultForms) -> Self {
        let mut flags = Self::empty();
        if forms.is_plain {
            flags |= Self::PLAIN;
        }
        if forms.is_structured {
            flags |= Self::STRUCTURED;
        }
        flags
    }
}

impl From<Output> for call::Output {
    fn from(output: Output) -> Self {
        match output {
            Output::Text(bytes) => Self::Text(bytes),
            Output::Note(bytes) => Self::Note(bytes),
            Output::Value(json) => Self::Value(json),
            Output::Interim(json) => Self::Interim(json),
            Output::Attachment((media_type, bytes)) => Self::Attachment { media_type, bytes },
        }
    }
}

impl From<call::Output> for Output {
    fn from(output: call::Output) -> Self {
        match output {
            call::Output::Text(bytes) => Self::Text(bytes),
            call::Output::Note(bytes) => Self::Note(bytes),
            call::Output::Value(json) => Self::Value(json),
            call::Output::Interim(json) => Self::Interim(json),
            call::Output::Attachment { media_type, bytes } => Self::Attachment((media_type, bytes)),
        }
    }
}

impl From<Reply> for call::Reply {
    fn from(Reply { value, text, note, exit_code }: Reply) -> Self {
        Self { value, text, note, exit_code }
    }
}

impl From<call::Reply> for Reply {
    fn from(call::Reply { value, text, note, exit_code }: call::Reply) -> Self {
        Self { value, text, note, exit_code }
    }
}
