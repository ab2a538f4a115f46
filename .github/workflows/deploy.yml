name: Deploy
on:
  push:
    branches: [main]
  workflow_dispatch:
permissions:
  contents: read
  id-token: write
jobs:
  dev:
    runs-on: ubuntu-latest
    environment: dev
    concurrency: change-dev
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: ./.github/actions/sign-in
        with:
          stack: dev
          client-id: ${{ vars.AZURE_CLIENT_ID }}
          tenant-id: ${{ vars.AZURE_TENANT_ID }}
          subscription-id: ${{ secrets.AZURE_SUBSCRIPTION_ID }}
          backend-url: ${{ vars.PULUMI_BACKEND_URL }}
      - run: pulumi up --refresh --yes
  # The environment's required reviewers are the approval.
  prod:
    needs: dev
    runs-on: ubuntu-latest
    environment: prod
    concurrency: change-prod
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: ./.github/actions/sign-in
        with:
          stack: prod
          client-id: ${{ vars.AZURE_CLIENT_ID }}
          tenant-id: ${{ vars.AZURE_TENANT_ID }}
          subscription-id: ${{ secrets.AZURE_SUBSCRIPTION_ID }}
          backend-url: ${{ vars.PULUMI_BACKEND_URL }}
      - run: pulumi up --refresh --yes
