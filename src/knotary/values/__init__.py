"""Values as they leave Python: in the API's messages, and in JSON."""
