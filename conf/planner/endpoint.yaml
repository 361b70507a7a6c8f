# Any endpoint that speaks OpenAI's chat completions or Responses API, with images and tool calls.
stereotype: endpoint
address: ???  # such as http://127.0.0.1:8080/v1
model: ???
api_key_env: null  # the environment variable that holds the key
timeout_s: 120.0
retries: 3
backoff_s: 1.0
options: {max_completion_tokens: 6144}  # more keys for each request
usd_per_million_tokens: null  # [prompt, completion]
api: chat  # or responses
calling: tools  # or schema, which asks for the call as schema-constrained output
pictures: true  # false for a model that reads only text
