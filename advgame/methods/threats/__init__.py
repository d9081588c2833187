"""Threat models. Each gives the training adversary, the attacks and their description."""
