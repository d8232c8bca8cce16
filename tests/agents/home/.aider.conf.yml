model: openai/mock-1
git: false
analytics-disable: true
check-update: false
show-release-notes: false
show-model-warnings: false
openai-api-key: mock-key
openai-api-base: http://127.0.0.1:7402/v1
