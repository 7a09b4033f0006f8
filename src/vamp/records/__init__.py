"""What vamp has stored: session files, blobs, memories, races and schedules. Reading it starts no service."""
