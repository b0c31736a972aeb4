"""The Providers for HTTP services, and what their drivers share."""
