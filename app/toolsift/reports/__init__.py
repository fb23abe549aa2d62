"""The review and the postmortem, as Markdown and as HTML."""
