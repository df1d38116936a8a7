"""What users train and score with their own labels."""
