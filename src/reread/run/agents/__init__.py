"""Starting an agent, listening to it, and sending it back."""
