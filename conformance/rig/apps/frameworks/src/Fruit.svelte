<script>
  /* global $props */
  const { name } = $props();
</script>

<p class="fruit">{name}</p>

<style>
  .fruit {
    color: green;
  }
</style>
