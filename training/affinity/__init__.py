"""Trains the pair affinity that weighs the clustering: python -m training.affinity DATA"""
