"""The web console: a gRPC client that calls with the token of whoever is signed in."""
