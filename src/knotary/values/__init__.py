"""Values as they leave Python: in the API's messages, in JSON and in SQL."""
