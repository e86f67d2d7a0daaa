"""The HTTP API, its page, and the Ray Serve deployments behind them."""
