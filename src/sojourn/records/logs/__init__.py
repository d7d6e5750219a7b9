"""From an event log to a policy that its data support."""
