import assert from "node:assert/strict";
import { beforeEach, describe, test } from "node:test";
import { op, Uint64 } from "@algorandfoundation/algorand-typescript";
import { PrizeDraw } from "../../../../examples/prize-draw/prize-draw.algo.ts";
import { as, at, context, inners, refuses } from "./support.algo.ts";

const PRICE = 1_000_000;
const DEPOSIT = 22_100;

let app: PrizeDraw;
let players;

function enter(player, amount = PRICE + DEPOSIT) {
  const receiver = context.ledger.getApplicationForContract(app).address;
  return as(player, app, () => app.enter(context.any.txn.payment({ receiver, amount: Uint64(amount) })));
}

function drawAt(round) {
  at(round);
  return as(context.any.account(), app, () => app.draw());
}

function seedBlock(round, number) {
  context.ledger.patchBlockData(round, { seed: op.itob(number).concat(op.bzero(24)) });
}

function claim(ticket) {
  as(players[ticket], app, () => app.claim(Uint64(ticket)));
  return Number(inners()[0].amount);
}

describe("the prize draw", () => {
  beforeEach(() => {
    context.reset();
    app = context.contract.create(PrizeDraw);
    app.create(Uint64(PRICE), Uint64(50));
    players = [0, 1, 2].map(() => context.any.account());
    at(100);
    for (const player of players) enter(player);
  });

  test("does nothing when called early or again, and pays the winner that its seed names", () => {
    seedBlock(151, 7);
    assert.equal(drawAt(150), false);
    refuses(() => claim(1), "Not drawn yet");
    at(151);
    refuses(() => enter(players[0]), "The draw has closed");
    assert.deepEqual([drawAt(700), drawAt(701)], [true, false]);
    assert.equal(inners().length, 0);
    refuses(() => as(players[0], app, () => app.claim(Uint64(1))), "Not the holder");
    assert.deepEqual([0, 1, 2].map(claim), [DEPOSIT, 3_022_100, DEPOSIT]);
    assert.throws(() => claim(1));
    assert.equal(Number(enter(players[0])), 3);
  });

  test("takes a later seed, and no more tickets, if no keeper came in time", () => {
    assert.equal(drawAt(2_000), false);
    refuses(() => enter(players[0]), "The draw has closed");
    seedBlock(2_001, 2);
    assert.equal(drawAt(2_010), true);
    assert.equal(claim(2), 3_022_100);
  });

  test("refuses another amount", () => refuses(() => enter(players[0], PRICE), "Wrong amount"));
});
