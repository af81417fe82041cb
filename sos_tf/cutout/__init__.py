"""From a photo and its subject to alpha, foreground colour, a composed picture or a crop."""
