"""The application. A message goes one way: adapter, inbox, router, command, gate, adapter."""
