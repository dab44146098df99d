import artifact from "../../../contracts/algorand/artifacts/Relay.arc56.json" with { type: "json" };
import type { Call } from "../call.ts";
import { EXECUTE_SELECTOR } from "../executions.ts";
import { type Model, uint } from "./arc4.ts";

export const relay: Model = {
  artifact,
  initialGlobals: {},
  opcodes: { run: 90, otherwise: 50 },
  methods: {
    run(call: Call, registry, id, dueRound) {
      checkOwner(call);
      call.assert(call.round + 1n >= uint(dueRound), "Too early");
      if (call.round < uint(dueRound)) return;
      const before = call.balance(call.address);
      call.callApp(uint(registry), [EXECUTE_SELECTOR, id]);
      call.pay(call.sender, call.balance(call.address) - before);
    },

    opt_in(call: Call, asset) {
      checkOwner(call);
      call.sendAsset(call.address, uint(asset), 0n);
    },

    withdraw(call: Call) {
      checkOwner(call);
      call.pay(call.sender, call.balance(call.address) - call.minBalance());
    },

    withdraw_asset(call: Call, asset) {
      checkOwner(call);
      const holding = call.holding(call.address, uint(asset));
      call.assert(holding, "account opted into asset");
      call.sendAsset(call.sender, uint(asset), holding.units);
    },

    opt_out(call: Call, asset) {
      checkOwner(call);
      call.sendAsset(call.sender, uint(asset), 0n, { closes: true });
    },

    close(call: Call) {
      checkOwner(call);
      call.pay(call.sender, 0n, { closes: true });
    },
  },
};

function checkOwner(call: Call): void {
  call.assert(call.sender === call.app()?.creator, "Not the relay's owner");
}
