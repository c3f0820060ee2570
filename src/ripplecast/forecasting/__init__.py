"""How big each post will get: the models, their rankings and their backtests."""
