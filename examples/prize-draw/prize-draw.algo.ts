import {
  type Account,
  abimethod,
  assert,
  BoxMap,
  Contract,
  contract,
  Global,
  GlobalState,
  type gtxn,
  itxn,
  op,
  Txn,
  type uint64,
} from "@algorandfoundation/algorand-typescript";

/** What the network locks for a ticket's box: 2,500, and 400 a byte of its 9-byte name and 40-byte value. */
const TICKET_DEPOSIT: uint64 = 22_100;
/** A program can read the seeds of about the last 1,000 blocks. This leaves room for the call's own validity. */
const SEED_LASTS_ROUNDS: uint64 = 900;

type Ticket = { holder: Account; prize: uint64 };

/**
 * A prize draw that an upkeep settles. The first ticket opens a draw, and one ticket wins all that was paid.
 *
 * The winner comes from the seed of a block that is fixed before the draw closes, so a keeper gains nothing by
 * choosing when to call. That block's proposer has some sway, so use a randomness beacon for a large prize.
 * The app's account needs its own 0.1 ALGO.
 */
@contract({ avmVersion: 11 })
export class PrizeDraw extends Contract {
  price = GlobalState<uint64>();
  lengthRounds = GlobalState<uint64>({ key: "length_rounds" });
  /** The open draw has the tickets from this one up to `nextTicket`. */
  firstTicket = GlobalState<uint64>({ key: "first_ticket", initialValue: 0 });
  nextTicket = GlobalState<uint64>({ key: "next_ticket", initialValue: 0 });
  closingRound = GlobalState<uint64>({ key: "closing_round", initialValue: 0 });
  seedRound = GlobalState<uint64>({ key: "seed_round", initialValue: 0 });
  tickets = BoxMap<uint64, Ticket>({ keyPrefix: "t" });

  @abimethod({ onCreate: "require" })
  create(price: uint64, length_rounds: uint64): void {
    this.price.value = price;
    this.lengthRounds.value = length_rounds;
  }

  /** Takes the price and the ticket's deposit. Returns the ticket's number. */
  enter(payment: gtxn.PaymentTxn): uint64 {
    assert(payment.receiver === Global.currentApplicationAddress, "Wrong receiver");
    assert(payment.amount === this.price.value + TICKET_DEPOSIT, "Wrong amount");
    const ticket = this.nextTicket.value;
    if (ticket === this.firstTicket.value) {
      this.closingRound.value = Global.round + this.lengthRounds.value;
      this.seedRound.value = this.closingRound.value + 1;
    }
    assert(Global.round <= this.closingRound.value, "The draw has closed");
    this.tickets(ticket).value = { holder: Txn.sender, prize: 0 };
    this.nextTicket.value = ticket + 1;
    return ticket;
  }

  /** The upkeep's call. Anyone may make it at any time. Returns whether it chose a winner. */
  draw(): boolean {
    const count: uint64 = this.nextTicket.value - this.firstTicket.value;
    // Being early is no fault. A call that failed here would make keepers wait longer and longer to try again.
    if (count === 0 || Global.round <= this.seedRound.value + 1) return false;
    if (Global.round > this.seedRound.value + SEED_LASTS_ROUNDS) {
      // No keeper came while the seed could be read, so a block that is still to come takes its place.
      this.seedRound.value = Global.round + 1;
      return false;
    }
    const seed = op.Block.blkSeed(this.seedRound.value);
    const winner: uint64 = this.firstTicket.value + (op.extractUint64(seed, 0) % count);
    // The prize is noted and not sent, so that the call has no inner fee and no account can make it fail.
    this.tickets(winner).value.prize = count * this.price.value;
    this.firstTicket.value = this.nextTicket.value;
    return true;
  }

  /** Pays a ticket's holder its deposit and any prize. The caller pays the inner fee. */
  claim(ticket: uint64): uint64 {
    assert(ticket < this.firstTicket.value, "Not drawn yet");
    assert(this.tickets(ticket).value.holder === Txn.sender, "Not the holder");
    const amount: uint64 = this.tickets(ticket).value.prize + TICKET_DEPOSIT;
    this.tickets(ticket).delete();
    itxn.payment({ receiver: Txn.sender, amount }).submit();
    return amount;
  }
}
