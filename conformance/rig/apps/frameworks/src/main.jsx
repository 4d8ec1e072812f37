import axios from "axios";
import { createRoot } from "react-dom/client";
import { mount } from "svelte";
import { createApp } from "vue";
import { Badge } from "./Badge.jsx";
import Basket from "./Basket.svelte";
import Shelf from "./Shelf.vue";

createRoot(document.querySelector("#react")).render(<Badge id="badge" />);
createApp(Shelf).mount("#vue");
mount(Basket, { target: document.querySelector("#svelte") });
createRoot(document.querySelector("#closed").attachShadow({ mode: "closed" })).render(<Badge id="inner" />);
window.axios = axios;
