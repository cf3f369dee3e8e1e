"""What the crawler and the miner publish, and the handler reads."""
