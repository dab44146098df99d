export const WORKFLOW_PATH = ".github/workflows/deploy.yml";

/** The GitHub Actions workflow that `init --github` writes. */
export const DEPLOY_WORKFLOW = `# Deploys the keeper on each push to main. It needs two repository secrets: CLOUDFLARE_API_TOKEN, made from
# the "Edit Cloudflare Workers" template, and CLOUDFLARE_ACCOUNT_ID. The keeper's own secrets stay on Cloudflare:
# upload them once from your machine, with \`npx wrangler deploy --secrets-file .dev.vars\`.
name: Deploy

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

concurrency: deploy

jobs:
  deploy:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-node@v5
        with:
          node-version-file: .node-version
          cache: npm
      - run: npm ci
      - run: npm run test --if-present
      - run: npx wrangler deploy
        env:
          CLOUDFLARE_API_TOKEN: \${{ secrets.CLOUDFLARE_API_TOKEN }}
          CLOUDFLARE_ACCOUNT_ID: \${{ secrets.CLOUDFLARE_ACCOUNT_ID }}
`;
