// At run time the host writes the forwarder here, one folder above each agent's plugin.
export * from "../../../tools/src/pipe/ask-host.mjs";
