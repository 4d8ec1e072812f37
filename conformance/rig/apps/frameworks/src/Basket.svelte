<script>
  import Fruit from "./Fruit.svelte";
</script>

{#each ["Pear"] as name}
  <Fruit {name} />
{/each}
