"""The fast path, for hub models of the Llama and Qwen2 architectures."""
