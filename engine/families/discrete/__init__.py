"""What the parts for categories and counts share: probabilities are looked up, not computed."""
