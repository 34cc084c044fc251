"""Answer one-fact questions over a knowledge base."""
