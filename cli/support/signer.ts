export { keeperAddress } from "../../keeper/config/keeper-address.ts";
