// Prints what each package named in the arguments exports.
for (const name of process.argv.slice(2)) console.log(Object.keys(await import(name)).join(" "));
