"""Where Sloth and its clusters listen, so that alert channels and users' code can be kept away."""
