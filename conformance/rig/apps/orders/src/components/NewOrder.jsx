import { useEffect, useRef, useState } from "react";
import { post } from "../lib/http.js";

export function NewOrder({ onClose }) {
  const ref = useRef();
  const [quantity, setQuantity] = useState("2");
  const [error, setError] = useState("");
  useEffect(() => ref.current.showModal(), []);
  async function submit(event) {
    event.preventDefault();
    try {
      await post("/api/orders", { sku: "A-1", quantity });
      onClose();
    } catch (problem) {
      console.error("Order failed", problem);
      setError("Something went wrong");
    }
  }
  return (
    <dialog ref={ref}>
      <form onSubmit={submit}>
        <label>
          Quantity <input value={quantity} onChange={(e) => setQuantity(e.target.value)} />
        </label>
        <button>Place order</button>
        <p role="alert">{error}</p>
      </form>
    </dialog>
  );
}
