// Written by scripts/build-evm.ts. Do not edit.
export const executorAbi = [
  {"inputs":[],"name":"FailedCall","type":"error"},
  {"inputs":[],"name":"NotOwner","type":"error"},
  {"inputs":[],"name":"NotRegistry","type":"error"},
  {"inputs":[],"name":"RevertedWithoutReason","type":"error"},
  {"inputs":[{"name":"target","type":"address"},{"name":"value","type":"uint256"},{"name":"data","type":"bytes"}],"name":"call","outputs":[{"name":"","type":"bytes"}],"stateMutability":"payable","type":"function"},
  {"inputs":[{"name":"target","type":"address"},{"name":"data","type":"bytes"},{"name":"gasLimit","type":"uint256"}],"name":"check","outputs":[{"name":"answer","type":"uint8"},{"name":"gasUsed","type":"uint256"}],"stateMutability":"view","type":"function"},
  {"inputs":[],"name":"currentRun","outputs":[{"name":"running","type":"bool"},{"name":"taskIndex","type":"uint64"},{"name":"tick","type":"uint64"}],"stateMutability":"view","type":"function"},
  {"inputs":[{"name":"","type":"address"},{"name":"","type":"address"},{"name":"","type":"uint256[]"},{"name":"","type":"uint256[]"},{"name":"","type":"bytes"}],"name":"onERC1155BatchReceived","outputs":[{"name":"","type":"bytes4"}],"stateMutability":"nonpayable","type":"function"},
  {"inputs":[{"name":"","type":"address"},{"name":"","type":"address"},{"name":"","type":"uint256"},{"name":"","type":"uint256"},{"name":"","type":"bytes"}],"name":"onERC1155Received","outputs":[{"name":"","type":"bytes4"}],"stateMutability":"nonpayable","type":"function"},
  {"inputs":[{"name":"","type":"address"},{"name":"","type":"address"},{"name":"","type":"uint256"},{"name":"","type":"bytes"}],"name":"onERC721Received","outputs":[{"name":"","type":"bytes4"}],"stateMutability":"nonpayable","type":"function"},
  {"inputs":[{"name":"target","type":"address"},{"name":"data","type":"bytes"},{"name":"gasLimit","type":"uint256"}],"name":"perform","outputs":[],"stateMutability":"payable","type":"function"},
  {"inputs":[],"name":"registry","outputs":[{"name":"","type":"address"}],"stateMutability":"view","type":"function"},
  {"inputs":[{"name":"interfaceId","type":"bytes4"}],"name":"supportsInterface","outputs":[{"name":"","type":"bool"}],"stateMutability":"view","type":"function"},
  {"stateMutability":"payable","type":"receive"},
] as const;
