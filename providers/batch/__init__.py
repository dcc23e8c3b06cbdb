"""The Batch APIs of OpenAI-shaped hosts, Anthropic and Mistral."""
