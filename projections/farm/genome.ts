/** Derives a session crop's attributes from its `id` alone, so every device and account computes the same ones. */
import { RARITIES } from "./rules.ts";

const LEAVES = ["round", "spear", "heart", "frond"] as const;
const FRUITS = ["berry", "bell", "star", "pod"] as const;
const MARKINGS = ["plain", "speckled", "striped", "haloed"] as const;
const TRAITS = ["Patient", "Curious", "Stubborn", "Dreamy", "Tidy", "Brave", "Sleepy", "Chatty"] as const;

export function deriveGenome(id: string) {
  const readGene = (index: number) =>
    Number.parseInt(id.slice("crop_".length).slice(index * 3, index * 3 + 3), 16);
  const pickChoice = <Choice>(choices: readonly [Choice, ...Choice[]], index: number) =>
    choices[readGene(index) % choices.length] ?? choices[0];
  let roll = (readGene(0) * 100) / 4096;
  const { rarity, species, coins, xp } =
    RARITIES.find(({ odds }) => {
      roll -= odds;
      return roll < 0;
    }) ?? RARITIES[0];
  const genome = {
    hue: readGene(2) % 360,
    leaf_shape: pickChoice(LEAVES, 3),
    fruit_shape: pickChoice(FRUITS, 4),
    marking: pickChoice(MARKINGS, 5),
    trait: pickChoice(TRAITS, 6),
  };
  return { rarity, species: pickChoice<string>(species, 1), genome, coins, xp };
}
