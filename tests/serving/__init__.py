"""A package, so that its server gives the shared cluster back when these tests end."""
