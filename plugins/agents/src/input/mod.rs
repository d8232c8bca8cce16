//! Types into an agent's pane. Input is sent only if the pane is unchanged since it was checked.

pub mod guarded_keys;
pub mod image;
pub mod resume_prompt;
pub mod submit;
