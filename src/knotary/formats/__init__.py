"""What every service that opens a user's file shares: unpacking it, and finding its header."""
