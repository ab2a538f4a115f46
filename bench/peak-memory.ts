// Preloaded into a measured process: reports its peak resident size, in KiB, as the last line of stderr.
process.on("exit", () => console.error(`\n${process.resourceUsage().maxRSS}`));
