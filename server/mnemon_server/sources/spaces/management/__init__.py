"""Which spaces exist, and the Providers that keep them."""
