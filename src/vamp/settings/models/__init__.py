"""What is known of models and providers, without importing LiteLLM."""
