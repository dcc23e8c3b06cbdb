"""Loading and checking what the user wrote."""
