"""The wire formats: OpenAI's Chat Completions, which Mistral shares, and Anthropic's Messages."""
