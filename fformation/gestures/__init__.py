"""Hand signs in close-up pictures: silhouette, Krawtchouk moments, a small classifier."""
