"""What people see. A client only sends requests and draws events."""
