"""The ways to train members: games, boosted trees and the baselines."""
