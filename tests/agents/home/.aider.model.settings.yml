# Without "reminder: sys" aider appends its own instructions to the user's prompt.
- { name: openai/mock-1, edit_format: diff, reminder: sys }
