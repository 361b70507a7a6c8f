"""What an episode asks for and how it is judged: goals, tasks, results, and their summaries."""
