/** Every list of counts, one for each price, that costs at most `budget`. The cheapest comes first. */
export function layoutsWithin(prices, budget) {
  const extend = (partial, price) =>
    partial.flatMap(({ counts, cost }) =>
      Array.from({ length: 1 + Math.floor((budget - cost) / price + 1e-9) }, (_, count) => ({
        counts: [...counts, count],
        cost: cost + count * price,
      })),
    );
  return prices.reduce(extend, [{ counts: [], cost: 0 }]).sort((a, b) => a.cost - b.cost);
}
